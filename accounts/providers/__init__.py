"""Login through OpenID Connect or GitHub. Unless one is set up, only `configuration` loads."""
