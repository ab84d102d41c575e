corpus:
  importer: an4  # it brings the publisher's lexicon, and its split
  url: https://github.com/cmusphinx/an4/archive/b567d132f433.zip
  sentences: true
systems: [audio, audio_robust]
system:
  audio:
    hmm: {gaussians: 8, variance_floor: 0.05, least_recordings: 20}  # it has the data for these
