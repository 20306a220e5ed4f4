# Subsets of the real data, with pretrained BERT and T5, sized for two cores.
# Everything not listed is as in paper.yaml.

# A tenth of the paper's steps, at ten times its rate. docs/results.md compares it with all of them.
budget: {steps: 9375, learning_rate: 3.0e-3, fit_rows: 1600}
methods:
  beta_tcvae: {options: {max_gradient_norm: 1}}
# At a middle layer every step runs the upper layers forward and backward, so a narrower encoder
# stands in for BERT.
layer_model: minilm
layer_budget:
  epochs: 100
  steps: 750
  warmup_steps: 1500
  batch_size: 8
  learning_rate: 2.0e-3
  fit_rows: 1600
  judge_rows: 120
  test_rows: 200
shapley_rows: 200

explanations: {concepts: 10, keyword_texts: 20, example_texts: 2, coherence_texts: 20000}
rationales: {max_words: 55}

models:
  transformer:
    max_length: 144
    vocabulary: 20000
    schedule: {epochs: 1, batch_size: 32, learning_rate: 5.0e-4, epoch_decay: null}
  bert:
    max_length: 144
    schedule: {epochs: 1, batch_size: 16}
  t5:
    checkpoint: google-t5/t5-small
    revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
    layer: 6
    max_length: 160
    # At the full rate, CausalConcept's second stage ruins its fit for AG News.
    rate_share: 0.33
    schedule: {epochs: 1}
  cnn:
    architecture: {pools: [4, 2, 2], padding: 2}
    schedule: {epochs: 2, batch_size: 32, learning_rate: 1.5e-3, epoch_decay: null}
  encoder:
    schedule: {epochs: 1}
  minilm:
    label: MiniLM-L12
    only_if_named: true
    class: workflow.classifiers.bert.BertClassifier
    layer: 12
    max_length: 144
    checkpoint: sentence-transformers/all-MiniLM-L12-v2
    revision: a50ef00143b4d5391434df20ae11632588ac25be
    train_rows: 3200
    schedule: {epochs: 1, batch_size: 16, learning_rate: 1.0e-4}

# The paper has 48,000 shapes and 37,500 reviews, against 120,000 rows of AG News.
shapes:
  step_share: 0.4
  size: 64
  margin: 0
  rows: {train: 28000, validation: 500, test: 2000}

datasets:
  imdb:
    step_share: 0.3125
    keep_words: {first: 35, last: 60}
    rows: {train: 12000, validation: 200, test: 1000, test_to_train: 0}
    models:
      bert:
        train_rows: 1200
        schedule: {steps: null, learning_rate: 5.0e-5}
        fallback_learning_rate: null
      t5: {train_rows: 1200}
  ag_news:
    rows: {train: 24000, validation: 200, test: 1500}
    models:
      bert: {train_rows: 2240, schedule: {steps: null}}
      t5: {train_rows: 3200, schedule: {learning_rate: 5.0e-4}}

evidence:
  effect_rows: {t5: 300}
  word_texts: 20

socrat:
  bias: {sentences: 100}
  words: {queries: 100}
  data:
    nettalk: {rows: {test: 200}}
    tatoeba: {max_tokens: 12}
    hansards: {max_tokens: 14, rows: {validation: 60, test: 40}}
  models:
    speller: {steps: 3000}
    translator: &translator {width: 256, vocabulary: 5000, steps: 3500, learning_rate: 4.0e-3}
    biased_translator: *translator
    vae: {width: 256, vocabulary: 5000, steps: 4000}
    t5_translator:
      checkpoint: google-t5/t5-small
      revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
      max_new_tokens: 36
      attention_layer: 4

budgets:
  steps:
    - {steps: 938, learning_rate: 3.0e-3, seeds: 3}
    - {steps: 9375, learning_rate: 3.0e-3, seeds: 2}
    # For cost: these three would take longer than all the rest.
    - {steps: 93750, learning_rate: 3.0e-4, seeds: 5, without: [beta_tcvae, sae, causalconcept_released]}

leaderboard:
  audit_seeds: 1
  rows: {match: 128, test: 400}
  train_rows: {shapes: 32000, planted: 800, shortcut: 3200, context: 6400, edits: 3200}
  encoder: {layer: 3, schedule: {learning_rate: 4.0e-4}}
  layers: [0, 1, 2]
