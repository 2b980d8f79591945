import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "mpp/dist", "pay/dist"] },
  js.configs.recommended,
  {
    files: ["src/**/*.ts", "mpp/src/*.ts", "pay/src/*.ts"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      // The runner awaits what `test` returns.
      "@typescript-eslint/no-floating-promises": [
        "error",
        {
          allowForKnownSafeCalls: [
            { from: "package", package: "node:test", name: ["describe", "test"] },
          ],
        },
      ],
    },
  },
  {
    // The console's script. ESLint sees it only when it is run from the repository's root.
    files: ["crates/web-console/assets/*.js"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: {
      parserOptions: { project: "tsconfig.console.json", tsconfigRootDir: import.meta.dirname },
    },
    // The type checker knows the browser's globals.
    rules: { "no-undef": "off" },
  },
);
