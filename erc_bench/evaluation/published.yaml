# Test scores as their authors or compilers give them, in percent. None was measured here.
# `uses` lists what a system has beyond the text of the turns so far.

- source: Shen et al. 2021 (DialogXL)
  protocol: its own; 1,622-turn IEMOCAP
  systems:
    - name: DialogXL
      backbone: XLNet-base
      seeds: 5
      scores:
        iemocap: {weighted_f1: 65.94}
        meld: {weighted_f1: 62.41}
        dailydialog: {micro_f1: 54.93}
        emorynlp: {weighted_f1: 34.73}

- source: Zhou et al. 2026 (DiaRelay), Tables 2 and 4
  protocol: train+dev, fixed epoch; 1,623-turn IEMOCAP
  systems:
    - name: DiaRelay
      backbone: Qwen3-8B
      seeds: 3
      scores:
        iemocap: {weighted_f1: 70.01, accuracy: 69.93, macro_f1: 68.74}
        meld: {weighted_f1: 70.06, accuracy: 71.15, macro_f1: 57.04}
    - name: DiaRelay
      backbone: Qwen3-4B
      seeds: 3
      scores:
        iemocap: {weighted_f1: 67.08, accuracy: 67.34}
        meld: {weighted_f1: 65.53, accuracy: 67.56}
    - name: LoRA-only
      backbone: Qwen3-8B
      seeds: 1
      scores:
        iemocap: {weighted_f1: 67.43, accuracy: 67.59, macro_f1: 65.30}
        meld: {weighted_f1: 67.01, accuracy: 68.74, macro_f1: 52.20}
    - name: Window-local
      backbone: Qwen3-8B
      seeds: 1
      scores:
        meld: {weighted_f1: 68.95, accuracy: 70.42, macro_f1: 55.75}
    - name: DiaRelay without error correction
      backbone: Qwen3-8B
      seeds: 1
      scores:
        meld: {weighted_f1: 69.37, accuracy: 70.70, macro_f1: 54.67}
    - name: DiaRelay without output correction
      backbone: Qwen3-8B
      seeds: 1
      scores:
        meld: {weighted_f1: 69.10, accuracy: 70.65, macro_f1: 54.18}
    - name: DiaRelay without query correction
      backbone: Qwen3-8B
      seeds: 1
      scores:
        meld: {weighted_f1: 69.41, accuracy: 70.84, macro_f1: 55.42}

- source: Zhou et al. 2026 (DiaRelay), Tables 2 and S5
  protocol: its own
  systems:
    - name: DialogueRNN
      backbone: CNN
      uses: [later turns]
      scores:
        iemocap: {weighted_f1: 62.75, accuracy: 63.40}
        meld: {weighted_f1: 57.03, accuracy: 59.54}
    - name: DialogueGCN
      backbone: CNN
      uses: [later turns]
      scores:
        iemocap: {weighted_f1: 64.18, accuracy: 65.25}
        meld: {weighted_f1: 58.10, accuracy: 59.46}
    - name: COSMIC
      backbone: RoBERTa
      uses: [later turns, outside knowledge]
      scores:
        iemocap: {weighted_f1: 65.28}
        meld: {weighted_f1: 65.21}
    - name: MMLA (SFT)
      backbone: Llama-3.2-3B
      scores:
        iemocap: {weighted_f1: 49.24, accuracy: 50.00}
        meld: {weighted_f1: 63.40, accuracy: 64.41}
    - name: MSE-Adapter
      backbone: ChatGLM3-6B
      uses: [later turns, audio, video]
      scores:
        meld: {weighted_f1: 65.13, accuracy: 66.23}
    - name: InstructERC
      backbone: LLaMA2-7B
      uses: [outside knowledge]
      scores:
        iemocap: {weighted_f1: 71.39}
        meld: {weighted_f1: 69.15}
    - name: BiosERC-7B
      backbone: LLaMA2-7B
      uses: [later turns, outside knowledge]
      scores:
        iemocap: {weighted_f1: 68.72}
        meld: {weighted_f1: 69.02}
    - name: MSG-LLM
      backbone: LLaMA2-7B
      uses: [outside knowledge]
      scores:
        iemocap: {weighted_f1: 72.02}
        meld: {weighted_f1: 69.14}
    - name: LaERC-S
      backbone: LLaMA2-7B
      uses: [later turns, outside knowledge]
      scores:
        iemocap: {weighted_f1: 72.40}
        meld: {weighted_f1: 69.27}
    - name: SpeechCueLLM
      backbone: LLaMA2-7B
      uses: [audio]
      scores:
        iemocap: {weighted_f1: 72.60}
        meld: {weighted_f1: 67.60}
    - name: Causal-ERC (T)
      backbone: LLaMA-3.1-8B
      scores:
        iemocap: {weighted_f1: 69.13, accuracy: 69.19}
        meld: {weighted_f1: 68.10, accuracy: 69.43}

- source: Zhou et al. 2026 (DiaRelay), Tables 2 and S5
  protocol: rerun by Zhou et al. without later turns
  systems:
    - name: PRC-Emo (Causal)
      backbone: Qwen2.5-7B
      uses: [outside knowledge]
      scores:
        iemocap: {weighted_f1: 69.76, accuracy: 69.75}
    - name: PRC-Emo (Causal)
      backbone: Qwen3-8B
      uses: [outside knowledge]
      scores:
        meld: {weighted_f1: 69.63, accuracy: 70.61}

- source: tae898/erc leaderboard
  protocol: its own
  systems:
    - name: Target turn only
      backbone: RoBERTa-base
      seeds: 5
      scores:
        iemocap: {weighted_f1: 52.72}
        meld: {weighted_f1: 62.64}
        emorynlp: {weighted_f1: 34.41}
    - name: Best context
      backbone: RoBERTa-base
      seeds: 5
      uses: [possibly later turns]
      scores:
        iemocap: {weighted_f1: 62.79}
        meld: {weighted_f1: 64.30}
        emorynlp: {weighted_f1: 35.28}
