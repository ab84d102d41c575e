# The published split: train on takes 1 and 2 of every speaker, and test on take 3. It is speaker-dependent.
folds:
  test: -3$
