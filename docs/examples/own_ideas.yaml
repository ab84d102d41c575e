systems: [lips, av_product]
system:
  lips_dct:
    like: lips
    transform: {file: dct_lips.py, pca: 0}
  av_product:
    like: av
    streams: [audio, lips_dct]
    rule: product_rule.py
