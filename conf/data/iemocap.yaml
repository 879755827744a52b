name: iemocap
title: IEMOCAP
edition: dialogxl  # or diarelay: the two papers used different data
labels: [happy, sad, neutral, angry, excited, frustrated]
aliases: null
headline: weighted_f1

# Your own copy: its folder, or a file for any split.
folder: null
train: null
dev: null
test: null
columns: {dialogue: null, turn: null, speaker: null, text: null, label: null}

releases:
  - edition: dialogxl
    how_to_get: >-
      IEMOCAP is never downloaded: apply for it at https://sail.usc.edu/iemocap/, then set
      data.folder to the folder that holds Session1 to Session5, or DialogXL's JSON files.
      For iemocap.train.json and its siblings, set data.edition=diarelay.
    folders: [iemocap, IEMOCAP_full_release]
    splits:
      train:
        content: c0d8bef968978465e15b88c05061cd1848d747d373803947c0853d3cd8c3ccf7
        files: {train_data.json: null}
      dev:
        content: bbcb3a002b31fcb17aa2f8c08ecb52902707bce217b9cd0a0021e8900a9cdffb
        files: {dev_data.json: null}
      test:
        content: d42ff68a33d2f6b0dacf1f37b2a601ff9a03171113598e03bc9fbb554f56866c
        files: {test_data.json: null}
  - edition: diarelay
    how_to_get: >-
      IEMOCAP is never downloaded: apply for it at https://sail.usc.edu/iemocap/. This edition has
      labels that USC's files lack, so set data.folder to the folder that holds PRC-Emo's JSON
      files, or set data.edition=dialogxl.
    folders: [other/iemocap_1623, iemocap_1623, iemocap]
    splits:
      train:
        content: 7f04317dfddc328d13610140ba8419e4a4348a37276fb97d0f31ab49e0c4b6de
        files: {iemocap.train.json: null}
      dev:
        content: 33f23f74ee937f17df6cdc689cf81867e9bd023ff6629740585e4de1db93bfee
        files: {iemocap.valid.json: null}
      test:
        content: 32321c7f86264a10ef341faf8622996062edf0c96d24b155a181af6d93b25bba
        files: {iemocap.test.json: null}
