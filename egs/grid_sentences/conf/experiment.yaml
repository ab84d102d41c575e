corpus:
  importer: grid_sentences
  lexicon: lexicon.txt
  sentences: true
grammar: grammar.yaml
systems: [audio, audio_robust, lips_robust, av_robust]
