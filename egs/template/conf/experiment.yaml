corpus:
  importer: template
  # lexicon: lexicon.txt  # `word phone phone ...` on each line
  # vocabulary: [start, stop]  # recordings of other words are then intruders
# speaker_pattern: '([^/_]+)_[^/]*$'  # finds anna in stop/anna_03.wav
noise:  # the files in --noise-dir, or generated noises without it
  test: auto
  train: auto
  dev: auto
lips:
  framing: auto
systems: auto  # as the corpus is small or large, and has sound, video or several microphones
