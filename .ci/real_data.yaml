# The real data and checkpoints, cut down to check that every rule can read them. Nothing learns.
scale: cpu
group_jobs: true
p_cor: [0.5]
n_concepts: 3
layers: [11]
concept_counts: [3]
budget: {steps: 12, batch_size: 8, learning_rate: 1.0e-2}
layer_budget: {steps: 2, warmup_steps: 4, batch_size: 4, fit_rows: 8, test_rows: 8}
explanations: {concepts: 2, keyword_texts: 1, example_texts: 1, patches: 1}
rationales: {texts: 1}
models: {bert: {max_length: 20}}
shapes: {rows: {train: 64, validation: 0, test: 16}}
datasets:
  imdb:
    keep_words: {first: 10, last: 10}
    rows: {train: 24, validation: 0, test: 12}
  ag_news:
    rows: {train: 24, validation: 0, test: 12}
evidence:
  seeds: 2
  other_seeds: 2
  resamples: 40
  extra_p_cor: []
  word_texts: 1
socrat:
  perturbations: 4
  counts: [100]
  repetitions: 1
  node_limit: 1
  bias: {sentences: 2}
  gender: {nouns: [nurse], adjectives: [strong]}
  words: {texts: 1, queries: 4}
  data:
    nettalk: {rows: {train: 200, validation: 4, test: 2}}
    tatoeba: {rows: {train: 200, validation: 4, test: 20}}
    hansards: {rows: {validation: 0, test: 2}}
    dailydialog: {rows: {train: 200, validation: 4}}
  models:
    speller: &untrained {width: 16, steps: 4}
    translator: *untrained
    biased_translator: *untrained
    dialogue: *untrained
    vae: *untrained
leaderboard:
  seeds: 2
  without: [causalconcept_released, beta_tcvae, kmeans, conceptshap, causalconcept, reliance, ica, nmf, sae]
  test: {p_cor: [0.5], shortcuts: [tag]}
  development: {shortcuts: [tag]}
  rows: {fit: 4, match: 2, test: 3}
  train_rows: {shapes: 32, planted: 8, shortcut: 4, edits: 16}
  encoder: {layer: 2}
  layers: [0]
  text_budget: {steps: 2, warmup_steps: 2}
  image_budget: {steps: 2, batch_size: 4}
shortcuts:
  seeds: 1
  flaws: [tag]
  corpora: [cebab]
  rows: {train: 640, fit: 200, test: 50}
  identity: {model: pythia, rows: {train: 320, fit: 100, test: 50}}
  models: {minilm: null}
