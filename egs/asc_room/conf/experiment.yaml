corpus:
  importer: asc
  url: https://github.com/abdulkaderghandoura/arabic-speech-commands-dataset/archive/72f3438212ff.zip
  lexicon: lexicon.txt  # the publisher's IPA table (CC BY 4.0), split into phones
  leave_out: [digit, eight, forward, next, one, receive, send, stop, up, zoom_out]
  stereo: microphones
room:
  simulate: true  # unless --rir-dir is given, or the corpus has microphones of its own
noise:
  test: [white, factory1]
  snrs: [15, 5]
  dev_snrs: [15, 5]
  speech_power: utterance  # as Kaldi's wav-reverberate measures it, so that figures compare
systems: [ml, li, bn, mics_robust]  # each with its microphones: mic1 ..., mic1_robust ...
