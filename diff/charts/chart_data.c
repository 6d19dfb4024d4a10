#include "diff/charts/chart_data.h"

#include <math.h>

rc_axis rc_axis_over(uint64_t first, uint64_t last)
{
    uint64_t width = (last - first) / RC_BIN_LIMIT + 1;
    return (rc_axis){first, last, width, (last - first) / width + 1};
}

size_t rc_axis_bin(const rc_axis *axis, uint64_t position)
{
    return position < axis->first  ? 0
           : position > axis->last ? axis->bins - 1
                                   : (position - axis->first) / axis->width;
}

void rc_bin_add(rc_bin *bin, uint64_t position, double value)
{
    bin->first = bin->count || bin->wild ? bin->first : position;
    bin->last = position;
    if (!isfinite(value)) {
        bin->wild++;
    } else if (!bin->count++) {
        bin->low = bin->mean = bin->high = value;
    } else {
        bin->low = value < bin->low ? value : bin->low;
        bin->high = value > bin->high ? value : bin->high;
        bin->mean += value / (double)bin->count - bin->mean / (double)bin->count;
    }
}

void rc_chart_data_clear(rc_chart_data *chart_data)
{
    for (size_t i = 0; i < chart_data->spread.rows.count; i++) {
        free(chart_data->spread.rows.items[i].name);
        free(chart_data->spread.rows.items[i].last_name);
    }
    free(chart_data->spread.rows.items);
    free(chart_data->curves.items);
    *chart_data = (rc_chart_data){0};
}
