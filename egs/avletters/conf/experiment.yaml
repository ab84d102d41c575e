corpus:
  importer: avletters
  lexicon: lexicon.txt
noise:  # the corpus has no waveforms to add it to
  test: []
  train: []
  dev: []
lips:
  framing: mouth
systems: [audio, lips, av, av_fixed, audio_robust, lips_robust, av_robust]
system:
  audio:
    transform:
      deltas: 0  # the supplied features have them already
