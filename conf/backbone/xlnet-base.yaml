name: xlnet-base
revision: null
