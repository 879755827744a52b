name: minilm
revision: null
