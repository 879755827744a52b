name: meld
title: MELD
labels: [neutral, surprise, fear, sadness, joy, disgust, anger]
aliases: null
headline: weighted_f1

# Your own copy: its folder, or a file for any split.
folder: null
train: null
dev: null
test: null
columns: {dialogue: null, turn: null, speaker: null, text: null, label: null}

url: https://raw.githubusercontent.com/declare-lab/MELD/2d2011b409d3ca2d7e94460cd007d434b1d0a102/data/MELD
releases:
  - folders: [meld]
    splits:
      train:
        content: 828c7e5ee0278ea67a39e569a1dbc4928a7efb60f843912192043990a76947e3
        files:
          train_sent_emo.csv: d2fa2d6529cf03cac2989efec05c9b27d8fd2f4c8fc5974c7ae88aa537fa02db
      dev:
        content: c4df15884b029412b245e32a8e10190621487af12ba792fb1c5c3a4414eb29ed
        files:
          dev_sent_emo.csv: 2e89c6f8aa182d6f62f8c6331aece905ac7273ca4999660bfb5213e1d0370c1c
      test:
        content: 135c330201fabdb56289af3f491473e0dea2a3b05065250c50dec42daaf2e78c
        files:
          test_sent_emo.csv: 8d37103938f7067600839fe29d5a114a6cd1bcdafb75bec101e06464c5006888
