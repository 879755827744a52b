# Your own conversations: see docs/custom-data.md.
name: custom
train: null
dev: null  # drawn from train's dialogues if null
test: null  # likewise
holdout: 0.1  # the share of dialogues for each split that is drawn
split_seed: 0
columns: {dialogue: null, turn: null, speaker: null, text: null, label: null}  # null: a usual name

labels: null  # those in train if null
aliases: null  # such as {happy: joy, unsure: null}
headline: weighted_f1
background: null  # the label that micro-F1 gives no credit for
