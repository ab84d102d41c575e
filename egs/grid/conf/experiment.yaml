corpus:
  importer: grid
  lexicon: lexicon.txt
systems: [audio, lips, av, av_fixed]
