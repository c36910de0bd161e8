larder_server:
  resources_servers:
    larder:
      entrypoint: app.py
      domain: agent
      shelf_fpath: resources_servers/larder/data/shelf.json
larder_agent:
  responses_api_agents:
    simple_agent:
      entrypoint: app.py
      resources_server: { type: resources_servers, name: larder_server }
      model_server: { type: responses_api_models, name: policy_model }
      max_steps: 4
      datasets:
        - { name: train, type: train, jsonl_fpath: resources_servers/larder/data/train.jsonl }
        - { name: validation, type: validation, jsonl_fpath: resources_servers/larder/data/absent.jsonl }
