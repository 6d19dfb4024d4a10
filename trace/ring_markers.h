/* Empty files in the folder of the rings, through which a collector learns of work that it will not see. */
#ifndef RC_TRACE_RING_MARKERS_H
#define RC_TRACE_RING_MARKERS_H

/* Made by the collector. A guest that can create no file, for want of descriptors or inodes, renames this one
 * to say that it is lost. */
#define RC_RING_SPARE_FILE "spare"

/* Made by another collector that runs inside the command, and takes the records of what it starts. */
#define RC_RING_NESTED_FILE "nested"

#endif
