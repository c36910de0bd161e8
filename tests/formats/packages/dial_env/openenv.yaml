spec_version: 1
name: dial
type: space
runtime: fastapi
app: server.app:app
port: 8000
