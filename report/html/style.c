#include "report/html/page.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
const char *const rc_page_style[] = {
    /* Colours. Print always takes the light ones. */
    ":root{color-scheme:light;--page:#fbfaf8;--card:#fff;--sunk:#f4f2ee;--ink:#1d2129;--soft:#5c6370;"
    "--rule:#e3e0d9;--a:#2563c9;--b:#c2610a;--a-tint:#e6eefc;--b-tint:#fcefdf;--bad:#c42b45;--bad-tint:#"
    "f3b0ba;"
    "--good:#1a7a4c;--good-tint:#bfe2cf;--doubt:#8a6100;--doubt-tint:#fcf3d9;--gap:#7445c4;"
    "--mono:ui-monospace,'SF Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace}",
    "@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark;--page:#14161b;--card:#1b1e25;"
    "--sunk:#22262e;--ink:#e7e9ee;--soft:#9aa2b1;--rule:#2f343e;--a:#6ea8ff;--b:#f5a54a;--a-tint:#1d2c45;"
    "--b-tint:#3a2b18;--bad:#f76f85;--bad-tint:#7d3a47;--good:#5fcf98;--good-tint:#24503c;--doubt:#e8c05a;"
    "--doubt-tint:#332c17;--gap:#b596f5}}",
    ".diverged,.beyond-rounding{--verdict:var(--bad)}.identical,.rounding{--verdict:var(--good)}",
    ".inconclusive,.unknown{--verdict:var(--doubt)}.layers .bars{width:27%}",
    ".absent{--verdict:var(--soft)}.a{--own:var(--a)}.b{--own:var(--b)}.gap{--own:var(--gap)}",

    /* Text */
    "*{box-sizing:border-box}",
    "body{margin:0;border-top:5px solid var(--verdict);background:var(--page);color:var(--ink);"
    "font:16px/1.5 system-ui,-apple-system,'Segoe UI',Roboto,'Liberation Sans',sans-serif;"
    "overflow-wrap:anywhere;print-color-adjust:exact;-webkit-print-color-adjust:exact}",
    "main{max-width:1040px;margin:auto;padding:32px 28px}", "section{margin-top:44px}",
    "h1{margin:4px 0 10px;font-size:2.2rem;line-height:1.15;letter-spacing:-.02em}",
    "h1 em{font-style:normal;color:var(--verdict)}",
    "h2{margin:0 0 4px;font-size:1.3rem;letter-spacing:-.01em}", "h4{margin:0 0 4px;font-size:.9rem}",
    "p,ul{margin:0 0 12px}ul{padding-left:1.2em}",
    "a{color:inherit;text-decoration-color:var(--verdict);text-underline-offset:3px}",
    "code,pre{font-family:var(--mono);font-size:.88em}",
    ".brand{margin:0;color:var(--soft);font-size:.78rem;letter-spacing:.08em;text-transform:uppercase}",
    ".lede{max-width:50em;margin-bottom:20px;font-size:1.12rem}",
    ".aside,footer{margin:6px 0 0;color:var(--soft);font-size:.82rem}",
    "footer{margin-top:48px;padding-top:14px;border-top:1px solid var(--rule)}",
    ".side{display:inline-block;width:1.45em;border-radius:4px;background:var(--own);color:var(--card);"
    "font-size:.9em;line-height:1.45;text-align:center}",

    /* Boxes */
    ".tiles,.multiples,.explanation{display:grid;gap:12px;margin:0}",
    ".tiles{grid-template-columns:repeat(4,1fr)}",
    ".multiples,.explanation{grid-template-columns:repeat(auto-fit,minmax(40%,1fr));margin:12px 0}",
    ".tiles>div,figure,.callout{margin:0;padding:12px 16px;border:1px solid var(--rule);border-radius:10px;"
    "background:var(--card)}",
    "figure{padding:16px 20px}figure+ul,section>figure+figure{margin-top:12px}",
    "dt{color:var(--soft);font-size:.82rem}dd{margin:0;font-size:.86rem}",
    ".tiles strong{display:block;color:var(--verdict);font-size:1.15rem}",
    ".tiles code{display:block;margin-top:5px}",
    ".callout,.multiples p{font-size:.92rem}.callout>:last-child,.multiples p{margin-bottom:0}",
    ".remedy{border-color:var(--good-tint)}.remedy h4{color:var(--good)}",
    ".caution{margin-bottom:12px;border-color:transparent;background:var(--doubt-tint)}",
    ".source{margin-bottom:6px;padding:8px 16px;border-left:3px solid var(--rule);border-radius:0 8px 8px 0;"
    "background:var(--sunk)}",
    ".source.first{border-color:var(--bad)}.source p{margin:0;color:var(--soft);font-size:.8rem}",
    "pre{margin:0;white-space:pre-wrap}",
    "details{margin-top:12px}summary{cursor:pointer;font-size:.92rem;font-weight:600}",
    "summary "
    "span{margin-left:.4em;color:var(--soft);font-weight:400}details[open]>summary{margin-bottom:8px}",
    ".scroll{overflow-x:auto}", ".facts{columns:2 22em;column-gap:32px;margin:0}",
    ".facts div{display:grid;grid-template-columns:2fr 3fr;gap:12px;padding:3px 0;break-inside:avoid;"
    "border-top:1px solid var(--rule)}",

    /* Charts */
    ".legend{display:flex;flex-wrap:wrap;gap:2px 22px;margin:0;font-size:.86rem}",
    ".chart{height:176px;padding:20px 16px 40px 54px}.chart.tall{height:310px;padding-top:40px}",
    ".chart>svg{display:block;width:100%;height:100%}.chart svg{overflow:visible}",
    "text{fill:var(--soft);font-size:11.5px}.level,.end{text-anchor:end}.tick{text-anchor:middle}",
    ".grid{stroke:var(--rule)}circle{fill:var(--own)}.range{fill:var(--own);opacity:.14}",
    ".line{fill:none;stroke:var(--own);stroke-width:1.4;stroke-linejoin:round;stroke-linecap:round;"
    "vector-effect:non-scaling-stroke}.line.a{stroke-width:4;opacity:.6}",
    ".wild{stroke:var(--own);stroke-width:5;stroke-linecap:round}",
    "line.mark{stroke:var(--bad);stroke-width:1.5;stroke-dasharray:4 "
    "3}text.mark{fill:var(--bad);font-weight:600}",
    ".hint{fill:var(--ink);opacity:0}.hint:hover{opacity:.12}",

    /* Tables */
    "table{width:100%;border-collapse:collapse}th{font-weight:400;text-align:left}",
    ".pair{table-layout:fixed;font-size:.86rem}",
    ".pair th,.pair td{padding:5px 10px;border-bottom:1px solid var(--rule);vertical-align:top}",
    ".pair th:first-child{width:22%;padding-left:0;color:var(--soft)}.pair thead th{font-weight:600}",
    ".pair td{font-family:var(--mono);font-size:.8rem}",
    ".differs td{background:var(--a-tint)}.differs td+td{background:var(--b-tint)}",
    ".code .scroll{max-height:34em;border:1px solid var(--rule);border-radius:8px;background:var(--card)}",
    ".listing{table-layout:fixed;min-width:640px;font:.74rem/1.5 var(--mono)}.number{width:3.8em}",
    ".listing th{padding-right:.8em;color:var(--soft);text-align:right;vertical-align:top;user-select:none}",
    ".listing td{padding:0 .5em;white-space:pre-wrap;vertical-align:top}",
    ".listing .a{background:var(--a-tint)}.listing .b{background:var(--b-tint)}.notable{font-weight:700}",
    ".listing .skipped{background:var(--sunk);color:var(--soft);text-align:center}",
    ".times{font-size:.86rem}.times td{padding:3px 0 3px 14px;text-align:right;white-space:nowrap}",
    ".times th{min-width:7em}.bars{width:40%}.bars svg{display:block;width:100%;height:15px}.bars "
    "rect{fill:var(--own)}",
    ".heading "
    "th{font-weight:600}tr+.heading>*{padding-top:14px}.slower{color:var(--bad)}.faster{color:var(--good)}",
    ".spread{margin-top:10px;font-size:.76rem;line-height:1.3;white-space:nowrap}.few,.spread.few "
    "th{width:auto}",
    ".spread th{width:1%;padding:0 8px 0 0;position:sticky;left:0;background:var(--card)}",
    ".spread th "
    "span{display:block;max-width:22em;overflow:hidden;text-overflow:ellipsis;font-family:var(--mono)}",
    ".spread th.origin{color:var(--bad);font-weight:700}.spread thead th{color:var(--soft)}",
    ".spread td{padding:1px 7px;text-align:center}.spread thead td{font-weight:600}.few td{min-width:84px}",
    ".spread td div{display:flex;gap:1px}.spread div>*{flex:1;min-width:10px}",
    ".lanes b{color:var(--soft);font-size:.62rem;font-weight:400}",
    "i{display:block;height:15px;border-radius:2px}.keys span{display:flex;gap:6px;align-items:center}",
    ".keys i{width:15px}i.same{background:var(--good-tint)}i.some{background:var(--bad-tint)}",
    "i.all{background:var(--bad)}",
    "i.lone{background-image:repeating-linear-gradient(135deg,var(--soft) 0 1px,transparent 1px 5px)}",
    "i.origin{position:relative;outline:2px solid var(--ink);outline-offset:0}",

    "@media screen and (max-width:720px){main{padding:20px 14px}h1{font-size:1.6rem}.lede{font-size:1rem}"
    ".tiles{grid-template-columns:1fr 1fr}.multiples,.explanation{grid-template-columns:minmax(0,1fr)}"
    "figure{padding:12px}.odd{display:none}.pair th:first-child{width:26%}.spread th span{max-width:10em}}",
    "@media print{:root{--page:#fff;font-size:13px}body{font-size:1rem}main{padding:16px 0 0}"
    "section{margin-top:26px}figure,tr,.callout,.source{break-inside:avoid}h2,h2+p,summary{break-after:avoid}"
    "details:not(.code)::details-content{content-visibility:visible}.code .scroll{max-height:none}"
    ".scroll{overflow:visible}.listing{min-width:0}.spread td{padding:1px 2px}.spread div>*{min-width:6px}}",
    NULL};
// NOLINTEND(bugprone-suspicious-missing-comma)
