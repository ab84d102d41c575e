corpus:
  importer: fsdd
  url: https://github.com/Jakobovski/free-spoken-digit-dataset/archive/26eb9aaf76e8.zip
  rate: 8000
  lexicon: lexicon.txt
systems: [audio, audio_robust, pretrained]
