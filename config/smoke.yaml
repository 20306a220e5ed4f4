# Generated data and tiny models from scratch: the whole workflow in minutes, with no network.
# Everything not listed is as in paper.yaml.

group_jobs: true
# Models this small train more slowly in bf16.
precision: fp32
sentiment_data: planted_reviews
topic_data: planted_news

budget: {steps: 100, batch_size: 32, learning_rate: 1.0e-2, fit_rows: 400, judge_rows: 200, engine: plain}
layer_budget:
  steps: 20
  warmup_steps: 100
  batch_size: 16
  learning_rate: 5.0e-3
  fit_rows: null
  judge_rows: 50
  test_rows: 100
shapley_rows: 32

explanations: {concepts: 10, keyword_texts: 3, example_texts: 2, patches: 4}
rationales: {texts: 12}

models:
  transformer:
    max_length: 32
    architecture: {width: 32}
    schedule: {steps: 100, batch_size: 16, learning_rate: 2.0e-3, epoch_decay: null}
  bert:
    checkpoint: null
    max_length: 32
    vocabulary: 200
    architecture:
      hidden_size: 32
      num_hidden_layers: 12
      num_attention_heads: 2
      intermediate_size: 64
      initializer_range: 0.05
    schedule: {steps: 160, batch_size: 16, learning_rate: 1.0e-3, warmup: 0.2}
  t5:
    checkpoint: null
    layer: 2
    max_length: 32
    vocabulary: 200
    architecture: {d_model: 32, d_kv: 16, d_ff: 64, num_layers: 2, num_heads: 2}
    schedule: {steps: 150, batch_size: 16, learning_rate: 1.0e-2}
  cnn:
    architecture: {channels: 24, pools: [4, 2, 1], padding: 2}
    schedule: {steps: 400, batch_size: 32, learning_rate: 3.0e-3, epoch_decay: null}
    method_options:
      causalconcept: &narrow {hidden_units: 64}
      conceptshap: *narrow
      causalconcept_released: *narrow
      random: *narrow
      random_mixture: *narrow
  encoder:
    checkpoint: null
    layer: 2
    max_length: 32
    vocabulary: 200
    architecture:
      hidden_size: 32
      num_hidden_layers: 2
      num_attention_heads: 2
      intermediate_size: 64
      initializer_range: 0.05
    schedule: {steps: 200, batch_size: 32, learning_rate: 3.0e-3}

shapes:
  size: 40
  margin: 0
  rows: {train: 4000, validation: 100, test: 300}

datasets:
  planted_reviews:
    label: Planted reviews
    only_if_named: true
    source: planted
    theme: reviews
    p_cor: 0.75
    labels: [negative, positive]
    rows: {train: 800, validation: 100, test: 200}
  planted_news:
    label: Planted news
    only_if_named: true
    source: planted
    theme: news
    p_cor: 0.75
    labels: [World, Sports, Business, Science]
    rows: {train: 800, validation: 100, test: 200}

evidence:
  seeds: 2
  other_seeds: 2
  resamples: 200
  word_texts: 6

socrat:
  perturbations: 40
  repetitions: 2
  resamples: 200
  node_limit: 1
  bias: {sentences: 8}
  gender: {nouns: [doctor, dancer], adjectives: [charming]}
  words: {texts: 6, queries: 60}
  examples:
    word: [sheemot]
    translation: [We like this strong nurse.]
    dialogue: ["Why do you like this singer?"]
    bias: [However you help this strong nurse.]
    vae: [We like this strong nurse.]
  data:
    nettalk: {label: Generated words, generated: 1500, rows: {validation: 50, test: 12}}
    tatoeba: {label: Generated French, generated: 3000, rows: {validation: 20, test: 30}}
    hansards: {label: Generated French, generated: 20, rows: {test: 6}}
    dailydialog: {label: Generated talk, generated: 400, rows: {validation: 10}}
  models:
    speller: &tiny {width: 48, steps: 250, batch_size: 32, learning_rate: 2.0e-2}
    translator: &tinier {<<: *tiny, steps: 120}
    biased_translator: *tinier
    dialogue: {<<: *tiny, steps: 50}
    vae: {width: 48, steps: 200}
    t5_translator:
      checkpoint: null
      max_new_tokens: 10
      attention_layer: 1
      architecture: {d_model: 32, d_kv: 16, d_ff: 64, num_layers: 1, num_heads: 2, dropout_rate: 0}
      steps: 200
      batch_size: 32
      learning_rate: 2.0e-2
    masked_lm:
      checkpoint: null
      architecture: {hidden_size: 32, num_hidden_layers: 1, num_attention_heads: 2, intermediate_size: 64}
      steps: 100
      batch_size: 32
      learning_rate: 1.0e-2

budgets:
  hidden_units: 64
  batch_size: 32
  steps:
    - {steps: 10, learning_rate: 1.0e-2, seeds: 2}
    - {steps: 60, learning_rate: 1.0e-2, seeds: 1}
  causal_weight: {weights: [0, 7.2], steps: 60, learning_rate: 1.0e-2, seeds: 2}

leaderboard:
  seeds: 2
  audit_seeds: 1
  contenders:
    knockout: {options: {max_positions: 3000}}
  test: {p_cor: [0.75], shortcuts: [word], contexts: []}
  development: {shortcuts: [word], contexts: []}
  edits: generated
  rows: {fit: 150, match: 32, test: 100}
  # The CNN learns too little here for the shapes to count.
  train_rows: {shapes: 640, planted: 2000, shortcut: 2400, edits: 1000}
  canvas: {size: 40}
  cnn: {architecture: {channels: 16, pools: [4, 2, 1], hidden: 64}, schedule: {learning_rate: 6.0e-3}}
  encoder:
    checkpoint: null
    layer: 2
    max_length: 32
    vocabulary: 200
    architecture: {hidden_size: 32, num_attention_heads: 2, intermediate_size: 64, initializer_range: 0.05}
    schedule: {learning_rate: 5.0e-3}
  layers: [0, 1]
  text_budget: {steps: 20, warmup_steps: 10, batch_size: 8, learning_rate: 1.0e-2}
  image_budget: {steps: 40, batch_size: 8, learning_rate: 1.0e-2}

shortcuts:
  seeds: 1
  flaws: [word]
  corpora: [topic]
  rows: {train: 2400, fit: 600, test: 100}
  identity: null
  models:
    minilm: &untrained
      checkpoint: null
      max_length: 32
      vocabulary: 200
      architecture: {model_type: bert, hidden_size: 32, num_attention_heads: 2, intermediate_size: 64, initializer_range: 0.05}
      schedule: {learning_rate: 5.0e-3}
    pythia: null

readability:
  rows: {train: 2400, fit: 300, test: 100}
  cases: {sst2: null, reviews: null, toxicity: null, news: {model: {<<: *untrained, layer: 2}}}
  flawed: {seeds: 1, flaws: [word], corpora: [topic], model: *untrained}
