// The viewer and the SVG, in the browser that PERCH_BROWSER names. They share it, and one tab.
import "./basics.js";
import "./answers.js";
import "./finding.js";
import "./moving.js";
import "./recorded.js";
import "./totals.js";
import "./svg.js";
