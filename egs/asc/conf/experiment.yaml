corpus:
  importer: asc
  url: https://github.com/abdulkaderghandoura/arabic-speech-commands-dataset/archive/72f3438212ff.zip
  lexicon: lexicon.txt  # the publisher's IPA table (CC BY 4.0), split into phones
noise:
  speech_power: utterance  # as Kaldi's wav-reverberate measures it, so that figures compare
systems: [audio, audio_robust]
