import js from "@eslint/js";
import globals from "globals";

// Paths start at the top of the checkout, where `npm run lint` runs ESLint.
export default [
  { ignores: ["reports/explorer/vendor"] },
  js.configs.recommended,
  {
    // The page joins these into one script, and tsc checks the names that they share.
    files: ["reports/explorer/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  { files: ["tests/browser/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
