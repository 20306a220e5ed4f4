"""`python -m workflow.config` prints the config's JSON schema."""

import json

from workflow.benchmark import BenchmarkConfig

print(json.dumps(BenchmarkConfig.model_json_schema(), indent=1))
