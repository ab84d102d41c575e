# Lee and Park's eleven Korean digits: mouth video, four speaker folds.
corpus:
  lexicon: korean_digits.txt
noise:
  test: [white, f16, factory1, destroyerops]
  train: [white, babble, pink, volvo, buccaneer1, m109, hfchannel]
  dev: [white]
systems: [audio, lips, av, av_fixed, av_robust]
