import js from "@eslint/js";
import ts from "typescript-eslint";

export default [
  { ignores: ["dist", "test-results"] },
  js.configs.recommended,
  ...ts.configs.recommended,
  {
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/]",
          message: "Kernel names, paths and source must stay text.",
        },
      ],
    },
  },
];
