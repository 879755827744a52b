name: dailydialog
title: DailyDialog
note: Some test dialogues are copies of training ones. They are kept, as in published work.
labels: [neutral, anger, disgust, fear, happiness, sadness, surprise]
aliases: {none: neutral, no emotion: neutral}
headline: micro_f1
background: neutral

# Your own copy: its folder, or a file for any split.
folder: null
train: null
dev: null
test: null
columns: {dialogue: null, turn: null, speaker: null, text: null, label: null}

url: https://raw.githubusercontent.com/bothe/politeEDAs/6f53306bf8d04fd79cfde58845dc975f74a1d8aa/ijcnlp_dailydialog
releases:
  - folders: [dailydialog]
    splits:
      train:
        content: 5824fed313d0ecd18a24e5ece3685e26dd0d195b448f13b9d4ce1caf9330c9e2
        files:
          train/dialogues_train.txt: 2128f3b82140b7d72d8d5bb989e5982a0394e4e40655995270d84c7eeee373b1
          train/dialogues_emotion_train.txt: 5c94e57c6e6c6641f4b1386513085f9d9b934229e732a556424ca7dfae4b6c77
      dev:
        content: 5fca065808efe6785bd877d5c9563c9dd95eb080313404372c076da9a918f769
        files:
          validation/dialogues_validation.txt: 2ad64701fe3a4449e7a6ee7cdc6c2a71c80f77b8a34f708ac0532395f499081c
          validation/dialogues_emotion_validation.txt: 3d4094299a995e998bbc3492ce1755c9abc1e7f56500c840e83b12dd16580596
      test:
        content: 6aab59bd9abf28f54b767be08ededf52674f6b1720e50b7eef0e371342a1402f
        files:
          test/dialogues_test.txt: 3c323651cdfb09f7b529f850eddf96a638fc6cc9b43330b77956ab248484a1a8
          test/dialogues_emotion_test.txt: 482b7235f91a1441055a09241b2d2709bb1702f4a08d7316c27fa807cba7d3c9
