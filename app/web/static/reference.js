// The API reference. With no validator, it asks no other host for anything.

// Its own links sit inside buttons, and its choice of one server has no label. A screen reader can announce neither.
const nameChoice = (servers) => servers?.querySelector("select")?.setAttribute("aria-label", "Server");
const REGIONS = { ".information-container": "About the API", ".scheme-container": "Server and key" };
function nameRegions() {
  for (const [selector, ariaLabel] of Object.entries(REGIONS))
    Object.assign(document.querySelector(selector) ?? {}, { role: "region", ariaLabel });
}
const accessible = ({ React }) => ({
  components: { DeepLink: ({ text }) => React.createElement("span", null, text) },
  wrapComponents: {
    Servers: (Original) => (given) =>
      React.createElement("div", { ref: nameChoice }, React.createElement(Original, given)),
    // Its own headings skip a level, and what comes before the routes is in no landmark.
    operations: (Original) => (given) =>
      React.createElement(
        "div",
        { ref: nameRegions },
        React.createElement("h2", null, "Routes"),
        React.createElement(Original, given),
      ),
  },
});

globalThis.SwaggerUIBundle({
  plugins: [accessible],
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  defaultModelsExpandDepth: -1,
});
