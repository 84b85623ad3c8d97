Run/keys-3: x
Workspace/keys: x
