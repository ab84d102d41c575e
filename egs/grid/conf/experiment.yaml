corpus:
  importer: grid
  lexicon: lexicon.txt
systems: [audio, lips, av, av_fixed, audio_robust, lips_robust, av_robust]
