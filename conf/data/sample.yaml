name: sample
note: The sample is model-written and model-labelled. Scores on it mean nothing.
labels: [neutral, joy, sadness, anger]
headline: weighted_f1

releases:
  - folders: [sample]
    splits:
      train:
        content: 93a9cfdca9d8318b59660282bd860cefbc8da685c50fc7fb1e20a777ccb2ef36
        files: {train.csv: null}
      dev:
        content: 9e18c8c9a372af6f9ebf80e68725f24c1e077257b8cf87015b81a57b01f80aff
        files: {dev.csv: null}
      test:
        content: 24af00ad8a16986f06eaf68f67729b95aa7bf8540d0c5e628b5c74066d4ab504
        files: {test.csv: null}
