import { basics } from "./basics";
import { inBrowser } from "./browser";
import { navigation } from "./navigation";
import { program } from "./program";

inBrowser({ ...basics, ...navigation, ...program });
