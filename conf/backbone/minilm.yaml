name: minilm
revision: null
quantize: false  # only decoders can be
