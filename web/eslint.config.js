import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "max-lines-per-function": ["error", 70] } },
  { languageOptions: { globals: globals.browser } },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  { rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^_$" }] } },
];
