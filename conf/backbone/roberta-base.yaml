name: roberta-base
revision: null
