name: bert-base
revision: null
quantize: false  # only decoders can be
