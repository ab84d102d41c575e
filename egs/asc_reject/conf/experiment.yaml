corpus:
  importer: asc
  url: https://github.com/abdulkaderghandoura/arabic-speech-commands-dataset/archive/72f3438212ff.zip
  lexicon: lexicon.txt  # the publisher's IPA table (CC BY 4.0), split into phones
  vocabulary: >-  # the other ten words are the intruders
    backward cancel close direction disable down enable enter five four left move nine no ok open options
    previous record right rotate seven six start three two undo yes zero zoom_in
noise:
  test: [factory1]
  snrs: [10]
  speech_power: utterance  # as Kaldi's wav-reverberate measures it, so that figures compare
mfcc:
  cepstra: 17  # the paper's 16, and the energy
systems: [discrete, audio_pretrained]
