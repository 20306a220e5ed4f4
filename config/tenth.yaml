# The cpu scale with the paper's decoder and a tenth of its steps: the least at which the methods
# stand in the same order as with all of them. See docs/budgets.md.
scale: cpu
budget: {steps: 9375, batch_size: 128, learning_rate: 3.0e-3, engine: stacked}
methods:
  beta_tcvae: {options: {hidden_units: 500, max_gradient_norm: 1}}
  conceptshap: &full {options: {hidden_units: 500}}
  causalconcept: *full
explanations: {keyword_texts: 20}
# The paper has 48,000 shapes and 37,500 reviews, against 120,000 rows of AG News.
shapes: {step_share: 0.4}
datasets: {imdb: {step_share: 0.3125}}
evidence:
  methods: {causalconcept_released: *full, random: *full, random_mixture: *full}
