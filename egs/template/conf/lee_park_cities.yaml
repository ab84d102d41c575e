# Lee and Park's sixteen city names, which the paper does not list: mouth video, four speaker folds.
noise:
  test: [white, f16, factory1, destroyerops]
  train: [white, babble, pink, volvo, buccaneer1, m109, hfchannel]
  dev: [white]
systems: [audio, lips, av, av_fixed, av_robust]
