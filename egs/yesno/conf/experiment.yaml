corpus:
  importer: yesno
  url: https://www.openslr.org/resources/1/waves_yesno.tar.gz
  sentences: true
noise:  # none, as in Kaldi's recipe
  test:
  train:
  dev:
systems: [audio]
