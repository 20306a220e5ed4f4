import json

from workflow.config.schema import Config

print(json.dumps(Config.model_json_schema(), indent=1))
