// Swagger UI over the hub's OpenAPI document. It asks nothing of any other host.

const dark = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followTheme);
followTheme();

const place = document.getElementById("api");
SwaggerUIBundle({
  domNode: place,
  url: place.dataset.document,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  filter: true, // It draws only the routes in view, so the browser's own search misses the rest.
  validatorUrl: null,
});
