name: bert-base
revision: null
