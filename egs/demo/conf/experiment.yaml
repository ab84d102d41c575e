corpus:
  importer: demo
  lexicon: lexicon.txt
noise:
  test: [synthetic_hiss, synthetic_engine, synthetic_clatter, synthetic_murmur]
  train: [synthetic_hiss]
  dev: [synthetic_hiss]
talk:
  url:  # generated, so that the demo needs no network
lips:
  framing: mouth
systems: [audio, lips, av, av_fixed, audio_robust, lips_robust, av_robust]
system:  # small networks and short training, so that the demo is quick
  audio_robust:
    network: {width: 64, layers: 3, channels: 16, epochs: 35, least_examples: 0}
  lips_robust:
    network: {width: 64, layers: 2, epochs: 22, least_examples: 0}
