import { agreement } from "./agreement";
import { basics } from "./basics";
import { inBrowser } from "./browser";
import { comparison } from "./comparison";
import { figures } from "./figures";
import { navigation } from "./navigation";
import { overviews } from "./overviews";
import { program } from "./program";

inBrowser({
  ...basics,
  ...navigation,
  ...figures,
  ...program,
  ...overviews,
  ...comparison,
  ...agreement,
});
