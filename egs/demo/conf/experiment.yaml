corpus:
  importer: demo
  lexicon: lexicon.txt
noise:
  test: [synthetic_hiss, synthetic_engine, synthetic_clatter, synthetic_murmur]
  dev: [synthetic_hiss]
lips:
  framing: mouth
systems: [audio, lips, av, av_fixed]
