FROM rollyard-test/shell:base
ENV BATCH=4471
WORKDIR /srv/work
