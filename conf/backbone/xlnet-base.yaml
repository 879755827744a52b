name: xlnet-base
revision: null
quantize: false  # only decoders can be
