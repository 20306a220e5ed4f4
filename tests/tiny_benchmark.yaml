# Every kind of job and every method, for a few steps each. Nothing learns.
scale: smoke
precision: auto
p_cor: [0.5]
n_concepts: 3
layers: [1, 2]
concept_counts: [3]
budget: {steps: 4, batch_size: 8, fit_rows: 24, judge_rows: 12, engine: stacked}
layer_budget: {steps: 2, warmup_steps: 2, batch_size: 4, fit_rows: 24, judge_rows: 8, test_rows: 8}
shapley_rows: 4
explanations: {concepts: 2, keyword_texts: 1, example_texts: 1, patches: 1}
rationales: {texts: 2}
methods:
  # Untrained activations reach no threshold.
  conceptshap: {options: {threshold: 0}}
models:
  transformer: {layer: 1, architecture: {depth: 1}, schedule: &brief {steps: 10}}
  bert: {layer: 2, architecture: {num_hidden_layers: 2}, schedule: *brief}
  t5: {schedule: *brief}
  cnn: {schedule: *brief}
shapes: {rows: &few {train: 100, validation: 10, test: 24}}
datasets:
  planted_reviews: {rows: *few}
  planted_news: {rows: *few}
evidence:
  resamples: 40
  extra_p_cor: []
  word_texts: 1
socrat:
  perturbations: 4
  counts: [100]
  repetitions: 1
  alphas: [1]
  bias: {sentences: 2}
  gender: {nouns: [nurse]}
  words: {texts: 1, queries: 4}
  data:
    nettalk: {generated: 100, rows: {validation: 4, test: 2}}
    tatoeba: {generated: 200, rows: {validation: 4, test: 20}}
    hansards: {rows: {test: 2}}
  models: {speller: *brief, translator: *brief, biased_translator: *brief, dialogue: *brief, vae: *brief, t5_translator: *brief, masked_lm: *brief}
leaderboard:
  test: {contexts: [position]}
  rows: {fit: 40, match: 8, test: 16}
  train_rows: {shapes: 32, planted: 64, shortcut: 64, context: 64, edits: 64}
  layers: [0]
  text_budget: {steps: 2, warmup_steps: 2}
  image_budget: {steps: 2, batch_size: 4}
