name: emorynlp
title: EmoryNLP
labels: [neutral, joyful, scared, mad, peaceful, powerful, sad]
aliases: null
headline: weighted_f1

# Your own copy: its folder, or a file for any split.
folder: null
train: null
dev: null
test: null
columns: {dialogue: null, turn: null, speaker: null, text: null, label: null}

url: https://raw.githubusercontent.com/shenwzh3/DialogXL/70a2d9f2d6f125f8be6def139c088495c48837d3/data/EmoryNLP
releases:
  - folders: [emorynlp]
    splits:
      train:
        content: 4ba3180799b2162f607d7ef40dd17a1009559ca8c63ff5088d97b61b09ac6ea1
        files:
          train_data.json: 8e52f4e00797074c1348c027b44ed40b375e8fb27792aaa76797a6ac8985354b
      dev:
        content: 71e236b3f59d2e31a8ef8ed69b83c117ce5e82f159b907d07348913c756301c1
        files:
          dev_data.json: 41d43cac2a8290fe732f5c30bef7e6394badded342d2545aa2085616bc644079
      test:
        content: 21f561c5ab7e7a8ff977ed9cc8db9c2268059a1f9ef5c1644cd3daf281522db2
        files:
          test_data.json: 7c43cd104eb3cad776c142e79d9a05799047c289e7581710bfd1243067ac7d2a
